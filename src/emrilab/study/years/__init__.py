"""The mock LISA study over years of data: known sources, blind challenges and the detection efficiency."""
