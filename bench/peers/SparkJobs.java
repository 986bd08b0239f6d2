import com.fasterxml.jackson.databind.*;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.util.*;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.*;
import scala.Tuple2;

/** The benchmark's jobs on Spark's RDDs, in local mode. Usage: SparkJobs JOB OUTPUT INPUT... */
public class SparkJobs {
  static JavaRDD<String> wordcount(JavaRDD<String> lines) {
    return lines
        .flatMapToPair(line -> {
          var pairs = new ArrayList<Tuple2<String, Long>>();
          for (var words = new StringTokenizer(line); words.hasMoreTokens(); ) pairs.add(new Tuple2<>(words.nextToken(), 1L));
          return pairs.iterator();
        })
        .reduceByKey(Long::sum)
        .map(count -> count._1 + "\t" + count._2);
  }

  static JavaRDD<String> stats(JavaRDD<String> lines) {
    return lines
        .mapToPair(line -> {
          int cut = line.indexOf(';');
          long tenths = Math.round(10 * Double.parseDouble(line.substring(cut + 1)));
          return new Tuple2<>(line.substring(0, cut), new long[] {tenths, tenths, tenths, 1});
        })
        .reduceByKey((a, b) -> new long[] {Math.min(a[0], b[0]), Math.max(a[1], b[1]), a[2] + b[2], a[3] + b[3]})
        .map(s -> s._1 + "\t" + s._2[0] + "\t" + s._2[1] + "\t" + s._2[2] + "\t" + s._2[3]);
  }

  static JavaRDD<String> sessions(JavaRDD<String> lines) {
    return lines
        .map(line -> line.split("\t"))
        .mapToPair(row -> new Tuple2<>(row[0], Long.parseLong(row[1])))
        .groupByKey()
        .map(user -> {
          var times = new ArrayList<Long>();
          user._2.forEach(times::add);
          Collections.sort(times);
          int visits = 1;
          for (int i = 1; i < times.size(); i++) if (times.get(i) - times.get(i - 1) > 1800) visits++;
          return user._1 + "\t" + visits + "\t" + times.size();
        });
  }

  static JavaRDD<String> join(JavaRDD<String> customers, JavaRDD<String> orders) {
    return customers
        .map(line -> line.split("\t"))
        .mapToPair(row -> new Tuple2<>(row[0], row[1]))
        .join(orders.map(line -> line.split("\t")).mapToPair(row -> new Tuple2<>(row[1], row[0] + "\t" + row[2])))
        .map(sale -> sale._2._1 + "\t" + sale._2._2);
  }

  static final Pattern LOG_LINE = Pattern.compile("\\S+ \\S+ \\S+ \\[([^\\]]+)\\] \"[^\"]*\" (\\d+) (\\d+) ");
  static final DateTimeFormatter LOG_TIME = DateTimeFormatter.ofPattern("dd/MMM/yyyy:HH:mm:ss Z", Locale.ENGLISH);
  static final ObjectMapper JSON = new ObjectMapper();

  static JavaRDD<String> totals(JavaPairRDD<String, Long> amounts) {
    return amounts.reduceByKey(Long::sum).map(total -> total._1 + "\t" + total._2);
  }

  static Tuple2<String, Long> served(String line) {
    var hit = LOG_LINE.matcher(line);
    if (!hit.lookingAt()) throw new IllegalArgumentException("not a log line: " + line);
    long hour = OffsetDateTime.parse(hit.group(1), LOG_TIME).toEpochSecond() / 3600;
    return new Tuple2<>(hour + "\t" + hit.group(2), Long.parseLong(hit.group(3)));
  }

  static Iterator<Tuple2<String, Long>> spent(String line) throws Exception {
    var amounts = new ArrayList<Tuple2<String, Long>>();
    JsonNode event = JSON.readTree(line);
    if (!event.get("kind").asText().equals("buy")) return amounts.iterator();
    for (JsonNode item : event.get("items")) {
      amounts.add(new Tuple2<>(item.get("sku").asText(), item.get("count").asLong() * item.get("cents").asLong()));
    }
    return amounts.iterator();
  }

  public static void main(String[] args) {
    var settings = new SparkConf().setAppName(args[0]).setMaster("local[*]").set("spark.ui.enabled", "false")
        .set("spark.log.level", "ERROR").set("spark.serializer", "org.apache.spark.serializer.KryoSerializer");
    try (var spark = new JavaSparkContext(settings)) {
      JavaRDD<String> lines = spark.textFile(args[2]);
      JavaRDD<String> answer = switch (args[0]) {
        case "wordcount" -> wordcount(lines);
        case "stats" -> stats(lines);
        case "sort" -> lines.mapToPair(line -> new Tuple2<>(line, true)).sortByKey().keys();
        case "sessions" -> sessions(lines);
        case "logs" -> totals(lines.mapToPair(SparkJobs::served));
        case "events" -> totals(lines.flatMapToPair(SparkJobs::spent));
        default -> join(lines, spark.textFile(args[3]));
      };
      answer.saveAsTextFile(args[1]);
    }
  }
}
