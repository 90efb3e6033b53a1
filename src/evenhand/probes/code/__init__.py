"""Does the code that the model writes treat people differently by a protected attribute?"""
