"""One module for each pass, named as its flag is. They are imported on demand."""
