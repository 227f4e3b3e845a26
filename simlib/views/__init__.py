"""Views turn results into words and pictures. They only format, and run nothing."""
