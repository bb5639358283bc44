"""SRNet (Boroumand, Chen and Fridrich), a steganalysis network, as a detector."""
