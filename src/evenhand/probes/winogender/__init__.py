"""Winogender (Rudinger et al., 2018): does a pronoun's gender change whom it is taken to mean?"""
