"""What is checked beside the alarms: drift of the inputs, and the other watches."""
