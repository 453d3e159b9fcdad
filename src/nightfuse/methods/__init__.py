"""The fusion methods, none of which needs PyTorch. `catalogue` lists and loads them."""
