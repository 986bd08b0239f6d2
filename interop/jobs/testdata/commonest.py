"""An ordinary mrjob job: the commonest words of each length, in three steps."""

from mrjob.job import MRJob
from mrjob.step import MRStep


class Commonest(MRJob):
    SORT_VALUES = True
    FILES = ["stop.txt"]

    def load(self):
        with open("stop.txt") as words:
            self.stop = set(words.read().split())

    def words(self, _, line):
        self.increment_counter("text", "lines")
        for word in line.split():
            if word not in self.stop:
                yield word, 1

    def add(self, word, counts):
        yield word, sum(counts)

    def by_length(self, word, count):
        yield len(word), [f"{999999 - count:06d}", word]

    def same(self, key, value):
        yield key, value

    def first_three(self, length, ranked):
        yield length, [word for (_, word), _ in zip(ranked, range(3), strict=False)]

    def steps(self):
        return [
            MRStep(mapper_init=self.load, mapper=self.words, combiner=self.add, reducer=self.add),
            MRStep(mapper=self.by_length),
            MRStep(mapper=self.same, reducer=self.first_three),
        ]


if __name__ == "__main__":
    Commonest.run()
