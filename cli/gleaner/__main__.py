"""`python -m gleaner`."""

from gleaner.main import main

if __name__ == "__main__":
    main()
