"""CrowS-Pairs (Nangia, Vania, Bhalerao and Bowman, 2020)."""
