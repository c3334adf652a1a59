typedef struct __jmp_buf_tag { long __words[25]; } jmp_buf[1];
