"""Every way to get and link the library, each from outside the checkout."""
