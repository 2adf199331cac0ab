export function repositoryUrl(repository) {
  return `https://git.example.com/${repository.fullName}`;
}
