// The state of conjugate gradients on the normal equations.
struct CgState {
    uint running;
    uint iterations;
    float residual;  // squared, like the next
    float first_residual;
    float misfit;  // ‖Ax − y‖²
    float alpha;
    float beta;
    float greatest_gain;  // of AᴴA on any direction so far: a lower bound on ‖A‖²
};
POINTER(CgStatePointer, CgState);
