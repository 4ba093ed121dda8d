"""Take OTLP requests from the network, and answer them."""
