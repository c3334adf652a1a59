typedef struct context_st *context;
typedef enum { OTHER_OK, OTHER_BAD } other_status;
typedef struct { int unused; } unreached;
int other_function(void);
#define OTHER_SIZE 4
