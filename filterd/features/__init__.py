"""What is measured on a picture or a run of pictures."""
