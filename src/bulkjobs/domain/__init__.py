"""The rules of the product. Pure: handed the facts and the time, it returns decisions."""
