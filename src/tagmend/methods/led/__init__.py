"""LeD (Xu, Jing and Yu 2024). `tagmend.led` offers its NumPy steps to users."""
