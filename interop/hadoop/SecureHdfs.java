import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Properties;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.hdfs.server.namenode.EditLogFileOutputStream;
import org.apache.hadoop.minikdc.MiniKdc;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.kerby.kerberos.kerb.client.KrbClient;

/**
 * Runs a KDC and an HDFS that needs it, with two name nodes, here and on loopback. It leaves
 * krb5.conf and a client's core-site.xml here, and prints "ok" when it is ready. Then it answers
 * each command on stdin with a line that starts with "ok", and stops when stdin ends.
 */
public class SecureHdfs {
  static MiniKdc kdc;
  static MiniDFSCluster cluster;
  static int active;

  public static void main(String[] args) throws Exception {
    Properties kdcSettings = MiniKdc.createConf();
    kdcSettings.setProperty(MiniKdc.KDC_BIND_ADDRESS, "127.0.0.1");
    kdc = new MiniKdc(kdcSettings, new File(".").getAbsoluteFile());
    kdc.start();
    Files.copy(kdc.getKrb5conf().toPath(), Paths.get("krb5.conf"));
    File keytab = new File("hdfs.keytab").getAbsoluteFile();
    kdc.createPrincipal(keytab, "hdfs/localhost", "HTTP/localhost");

    Configuration client = new Configuration(false);
    client.set("hadoop.security.authentication", "kerberos");
    client.set("dfs.namenode.kerberos.principal", "hdfs/localhost@" + kdc.getRealm());
    client.set("dfs.data.transfer.protection", "privacy");
    startCluster(client, keytab);
    client.set("dfs.nameservices", "secure");
    client.set("dfs.ha.namenodes.secure", "nn0,nn1");
    for (int i = 0; i < 2; i++) {
      client.set("dfs.namenode.rpc-address.secure.nn" + i, "127.0.0.1:" + cluster.getNameNodePort(i));
    }
    try (OutputStream site = Files.newOutputStream(Paths.get("core-site.xml"))) {
      client.writeXml(site);
    }

    System.out.println("ok");
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
    for (String line = commands.readLine(); line != null; line = commands.readLine()) {
      System.out.println("ok " + obey(line.split(" ")));
    }
    Runtime.getRuntime().halt(0);
  }

  static void startCluster(Configuration client, File keytab) throws Exception {
    Configuration conf = new Configuration();
    client.forEach(setting -> conf.set(setting.getKey(), setting.getValue()));
    conf.set("dfs.datanode.kerberos.principal", "hdfs/localhost@" + kdc.getRealm());
    conf.set("dfs.web.authentication.kerberos.principal", "HTTP/localhost@" + kdc.getRealm());
    conf.set("dfs.namenode.keytab.file", keytab.getPath());
    conf.set("dfs.datanode.keytab.file", keytab.getPath());
    conf.setBoolean("dfs.block.access.token.enable", true);
    conf.setBoolean("ignore.secure.ports.for.testing", true);
    conf.setInt("dfs.heartbeat.interval", 1);
    UserGroupInformation.setConfiguration(conf);
    EditLogFileOutputStream.setShouldSkipFsyncForTesting(true);
    cluster = new MiniDFSCluster.Builder(conf, new File("hdfs").getAbsoluteFile())
        .nnTopology(MiniDFSNNTopology.simpleHATopology()).numDataNodes(1).build();
    cluster.waitActive();
    cluster.transitionToActive(active);
    cluster.getFileSystem(active).setPermission(new Path("/"), new FsPermission((short) 0777));
  }

  static String obey(String[] words) throws Exception {
    switch (words[0]) {
      case "kinit": // USER CACHE-FILE
        kdc.createPrincipal(new File(words[1] + ".keytab"), words[1]);
        KrbClient kerberos = new KrbClient(kdc.getKrb5conf().getParentFile());
        kerberos.init();
        new File(words[2]).delete();
        kerberos.storeTicket(kerberos.requestTgt(words[1] + "@" + kdc.getRealm(), new File(words[1] + ".keytab")), new File(words[2]));
        return "";
      case "standby": // leaves no name node active
        cluster.transitionToStandby(active);
        return "";
      case "kill":
        cluster.shutdownNameNode(active);
        return "";
      case "activate-other":
        active = 1 - active;
        cluster.transitionToActive(active);
        return "";
      case "write-and-leave-open": // PATH TEXT
        FSDataOutputStream open = cluster.getFileSystem(active).create(new Path(words[1]));
        open.writeBytes(words[2]);
        open.hflush();
        return "";
      case "stat": // PATH
        var status = cluster.getFileSystem(active).getFileStatus(new Path(words[1]));
        return status.getOwner() + " " + status.getPermission();
      default:
        throw new IllegalArgumentException(words[0]);
    }
  }
}
