"""A chat model as the judge of meaning. `stage.py` is the entry: what is asked, and how far the reply is believed."""
