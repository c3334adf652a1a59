/* Stands in for a header of NVIDIA's that declares nothing for C. */
