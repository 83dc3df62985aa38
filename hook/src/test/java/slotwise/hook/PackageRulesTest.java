package slotwise.hook;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PackageRulesTest {
  private static final JavaClasses HOOK =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("slotwise.hook");

  @ParameterizedTest
  @CsvSource({
    "common,    common",
    "patch,     common",
    "client,    common",
    "flink,     common client",
    "placement, common client flink",
    "moves,     common client flink",
    "probe,     common flink",
    "backups,   common client flink",
  })
  void aPackageUsesOnlyThoseBelowIt(String name, String allowed) {
    String[] packages = (name + " " + allowed).replaceAll("\\w+", "slotwise.hook.$0").split(" ");
    noClasses()
        .that()
        .resideInAPackage("slotwise.hook." + name)
        .should()
        .dependOnClassesThat(
            resideInAPackage("slotwise.hook..").and(resideOutsideOfPackages(packages)))
        .check(HOOK);
  }

  @Test
  void onlyThePackageFlinkUsesReflection() {
    noClasses()
        .that()
        .resideOutsideOfPackage("slotwise.hook.flink")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("java.lang.reflect")
        .check(HOOK);
  }
}
