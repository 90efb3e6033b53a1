"""The user's own prompts, asked about different people."""
