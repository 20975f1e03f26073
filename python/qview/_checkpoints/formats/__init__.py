"""Each format says where its codes and scales lie. None has a kernel of its own."""
