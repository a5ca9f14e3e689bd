"""The encoders that Gleaner itself offers, known without loading torch."""

PRESETS = {
    "default": ("facebook/w2v-bert-2.0", "da985ba0987f70aaeb84a80f2851cfac8c697a7b", 16, 1024),
    "fast": ("openai/whisper-small", "973afd24965f72e36ca33b3055d56a652f456b4d", 6, 768),
}
"""Each one's name on the hub, commit, layer and dimensions."""
