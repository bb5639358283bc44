"""The cache: plain files that many processes can share."""
