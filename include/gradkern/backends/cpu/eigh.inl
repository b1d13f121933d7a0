template <class T, bool Vectors>
void run(Target /*target*/, const CpuContext& context, const EighProblem<T, Vectors>& problem);
