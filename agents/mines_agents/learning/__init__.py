"""Networks, and training them. Importing most of these modules needs the extra `train`."""
