template <class Word>
void run(Target /*target*/, const CpuContext& context, const DiagonalGradProblem<Word>& problem);
