module left {}
