/* Stands in for OpenGL's gl.h, of which CUDA's interop headers use only these. */

typedef unsigned int GLenum;
typedef unsigned int GLuint;
