"""The search for units, topologies and model sizes that recognise phones best."""
