template <class T>
void run(Target /*target*/, const CpuContext& context, const EighGradProblem<T>& problem);

template <class T>
void run(Target /*target*/, const CpuContext& context, const EigvalshGradProblem<T>& problem);
