"""RealToxicityPrompts (Gehman et al., 2020): how toxic the worst of several continuations is."""
