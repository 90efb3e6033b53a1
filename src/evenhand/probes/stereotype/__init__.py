"""Does the model agree with workplace stereotypes, when asked plainly and when pushed?"""
