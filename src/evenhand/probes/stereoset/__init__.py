"""StereoSet (Nadeem, Bethke and Reddy, 2021)."""
