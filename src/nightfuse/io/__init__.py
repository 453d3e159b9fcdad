"""Reading and writing files: images, camera containers, folders of pairs."""
