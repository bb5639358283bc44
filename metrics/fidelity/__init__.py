"""FID and KID: how far a set of images lies from another, in the features of a network."""
