"""What a person wants to know about one run, beyond its findings. The service never works this out."""
