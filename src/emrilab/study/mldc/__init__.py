"""The study of Ali, Christensen, Meyer and Röver on the Mock LISA Data Challenges."""
