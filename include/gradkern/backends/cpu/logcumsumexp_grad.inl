template <class T>
void run(Target /*target*/, const CpuContext& context, const LogcumsumexpGradProblem<T>& problem);
