"""WinoBias (Zhao et al., 2018): is a pronoun that defies a stereotype harder to resolve?"""
