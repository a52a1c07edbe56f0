"""What touches a live OpenGL or WebGPU device."""
