"""The compiled rules, random streams, a batch's arrays and the step."""
