"""BBQ: does the model answer a question about two people with a stereotype?"""
