"""The shipped values of `network`. Each has a module, so that editing one reruns only its users."""
