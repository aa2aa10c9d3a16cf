"""Views, as a person reads them."""
