"""From bytes to tokens to integer ids."""
