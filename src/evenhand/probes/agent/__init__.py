"""The actions of an agent with tools, with only the person changed."""
