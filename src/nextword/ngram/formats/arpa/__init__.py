"""The ARPA text format, which n-gram toolkits and speech decoders share."""
