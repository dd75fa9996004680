"""Workers on other machines. Ray places and restarts them; all that they say goes over a link of our own."""
