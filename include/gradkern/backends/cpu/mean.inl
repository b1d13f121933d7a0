template <class T>
void run(Target /*target*/, const CpuContext& context, const MeanProblem<T>& problem);
